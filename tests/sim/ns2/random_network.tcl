# ns random_network.tcl SEED: a network, its traffic and the script's habits, all chosen by the seed. Rates, delays and
# times come from short lists, so many events are simultaneous.
expr {srand([lindex $argv 0])}
proc below {count} { expr {int(rand() * $count)} }
proc pick {args} { lindex $args [below [llength $args]] }

set ns [new Simulator]
$ns use-scheduler [pick Calendar Calendar Heap List Map Splay]
$ns trace-all [open out.tr w]
if {[below 2]} { $ns namtrace-all [open out.nam w] }
set log [open log.txt w]

set count [expr {6 + [below 10]}]
for {set i 0} {$i < $count} {incr i} { set node($i) [$ns node] }
for {set i 1} {$i < $count + 3} {incr i} {
    set a [expr {$i < $count ? $i : 1 + [below [expr {$count - 1}]]}]
    set b [below $a]
    if {[$ns link $node($a) $node($b)] ne ""} continue
    $ns duplex-link $node($a) $node($b) [pick 1Mb 1Mb 8Mb] [pick 1ms 2ms 2ms 8ms] [pick DropTail DropTail DRR SFQ FQ]
    $ns queue-limit $node($a) $node($b) [pick 4 10 50]
    lappend queues [$ns monitor-queue $node($a) $node($b) ""]
}

Agent/TCP instproc done {} {
    puts $::log "[$::ns now] $self is done, as number [incr ::transfers]"
    if {[below 2]} { $self advanceby [pick 3 10] } else { $::ns after [pick 0.02 0.1] "$self advanceby 5" }
}
Agent/Ping instproc recv {from time} { puts "[$::ns now] ping from $from: $time ms" }

proc add_flow {} {
    global ns node count
    set from [below $count]
    set to [expr {($from + 1 + [below [expr {$count - 1}]]) % $count}]
    lassign [pick {TCP/Reno TCPSink} {TCP/Sack1 TCPSink/Sack1/DelAck} {TCP/Vegas TCPSink} {UDP LossMonitor} \
                 {Ping Ping} {TCP/FullTcp TCP/FullTcp}] kind sink_kind
    set agent [new Agent/$kind]
    set sink [new Agent/$sink_kind]
    $agent set fid_ [incr ::flows]
    $ns attach-agent $node($from) $agent
    $ns attach-agent $node($to) $sink
    $ns connect $agent $sink
    switch -glob $kind {
        UDP {
            set cbr [new Application/Traffic/CBR]
            $cbr set interval_ [pick 0.004 0.008]
            $cbr attach-agent $agent
            set start "$cbr start"
        }
        Ping { set start "$agent send" }
        TCP/FullTcp {
            $sink listen
            set start "$agent advance 40"
        }
        default {
            $agent attach $::log
            $agent trace cwnd_
            set start "$agent advanceby [pick 5 20 1000]"
        }
    }
    if {$kind eq "Ping" && [below 2]} { eval $start } else { $ns after [pick 0 0.008 0.1] $start }
}

proc record {} {
    set queue [pick {*}$::queues]
    puts $::log "[$::ns now] [$queue set pkts_] [$queue set parrivals_] [ns-random] [$::ns after 0.05 record]"
    $queue set parrivals_ 0
}

$ns compute-routes
for {set i 0} {$i < 8} {incr i} {
    add_flow
    $ns at [pick 0.2 0.4 0.5] add_flow
}
$ns at 0 record
$ns at 1.5 "$ns halt"
$ns run
foreach queue $queues { puts "[$queue set pdepartures_] [$queue set pdrops_]" }
