// An ns-3 program that joins a federation, and has its network carry a transfer. With an argument it runs first.
#include <fmsim/sim/transfers.h>
#include <ns3/simulator.h>

#include <iostream>

using namespace fmsim::sim;

int main(int argc, char** /*argv*/) try {
    std::cout << "set up\n";
    if (argc > 1) ns3::Simulator::Run();
    Federate federate({"ns-3"});
    Transfers transfers(federate);
    ns3::Simulator::Schedule(ns3::MilliSeconds(3), [&] {
        federate.advance(Time{ns3::Simulator::Now().GetPicoSeconds()});
        transfers.start("h0", "h1", 1000);
        const Time arrival = federate.advance();
        if (transfers.next()) std::cout << "arrived in ms " << arrival / std::chrono::milliseconds(1) << '\n';
    });
    ns3::Simulator::Run();
    ns3::Simulator::Destroy();
    federate.leave();
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 7;
}
