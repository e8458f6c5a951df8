# A plain ns-2 script: eight routers in a ring, each with a TCP transfer to the one three hops further on.
#
#     fmsim launch -n 2 --ns2 --verify -- ns ring.tcl
set ns [new Simulator]
set routers 8
for {set r 0} {$r < $routers} {incr r} { set router($r) [$ns node] }
for {set r 0} {$r < $routers} {incr r} {
    $ns duplex-link $router($r) $router([expr {($r + 1) % $routers}]) 100Mb 10ms DropTail
}
for {set r 0} {$r < $routers} {incr r} {
    set tcp($r) [$ns create-connection TCP/Newreno $router($r) TCPSink $router([expr {($r + 3) % $routers}]) $r]
    $tcp($r) set window_ 500
    $ns at [expr {0.1 * $r}] "[$tcp($r) attach-app FTP] start"
}

proc finish {} {
    for {set r 0} {$r < $::routers} {incr r} {
        puts "flow $r: [$::tcp($r) set ack_] packets acknowledged, [$::tcp($r) set nrexmitpack_] sent again"
    }
    exit 0
}
$ns at 10 finish
$ns run
