// The models that fmsim ships: the one place that names them all.
#include <fmsim/models/registry.h>

#include "models/program/collective/entry.h"
#include "models/program/on_off.h"
#include "models/program/patterns.h"
#include "models/program/rpc/rpc.h"
#include "models/program/schedule/entry.h"
#include "models/program/training/training.h"
#include "models/queues/droptail.h"
#include "models/queues/fq_codel.h"
#include "models/queues/red.h"
#include "models/routing/balancers/adaptive.h"
#include "models/routing/balancers/conga.h"
#include "models/routing/balancers/drill.h"
#include "models/routing/balancers/letflow.h"
#include "models/routing/balancers/spray.h"
#include "models/routing/balancers/wcmp.h"
#include "models/routing/choosers.h"
#include "models/transport/cbr/cbr.h"
#include "models/transport/rdma/dcqcn.h"
#include "models/transport/rdma/dcqcn_nic.h"
#include "models/transport/rdma/hpcc.h"
#include "models/transport/rdma/no_control.h"
#include "models/transport/rdma/paced_dctcp.h"
#include "models/transport/rdma/rdma.h"
#include "models/transport/rdma/swift.h"
#include "models/transport/rdma/timely.h"
#include "models/transport/tcp/bbr.h"
#include "models/transport/tcp/cubic.h"
#include "models/transport/tcp/dctcp.h"
#include "models/transport/tcp/reno.h"
#include "models/transport/tcp/tcp.h"
#include "models/transport/uet/nscc.h"
#include "models/transport/uet/uet.h"
#include "models/transport/uet/windowless.h"

namespace fmsim::models {

Registry built_in_models() {
    Registry registry;
    registry.adds_built_ins_ = true;
    registry.add<Cbr>();
    registry.add<Tcp>();
    registry.add<Rdma>();
    registry.add<uet::Uet>();
    registry.add<NewReno>();
    registry.add<Cubic>();
    registry.add<Dctcp>();
    registry.add<Bbr>();
    registry.add<Dcqcn>();
    registry.add<DcqcnNic>();
    registry.add<Hpcc>();
    registry.add<Timely>();
    registry.add<Swift>();
    registry.add<PacedDctcp>();
    registry.add<NoControl>();
    registry.add<uet::Nscc>();
    registry.add<uet::Rccc>();
    registry.add<uet::Uncontrolled>();
    registry.add<Droptail>();
    registry.add<Red>();
    registry.add<Codel>();
    registry.add<FqCodel>();
    registry.add<Ecmp>();
    registry.add<Spray>();
    registry.add<SinglePath>();
    registry.add<Wcmp>();
    registry.add<LetFlow>();
    registry.add<Conga>();
    registry.add<Drill>();
    registry.add<Adaptive>();
    registry.add<Permutation>();
    registry.add<Incast>();
    registry.add<RandomFlows>();
    registry.add<Rpc>();
    registry.add<OnOff>();
    registry.add<Collective<CollectiveKind::allreduce>>();
    registry.add<Collective<CollectiveKind::allgather>>();
    registry.add<Collective<CollectiveKind::reducescatter>>();
    registry.add<Collective<CollectiveKind::alltoall>>();
    registry.add<Collective<CollectiveKind::broadcast>>();
    registry.add<Collective<CollectiveKind::reduce>>();
    registry.add<Collective<CollectiveKind::sendrecv>>();
    registry.add<Training>();
    registry.add<ScheduleEntry>();
    registry.adds_built_ins_ = false;
    return registry;
}

}  // namespace fmsim::models
