# ns ns2_ring.tcl SECONDS TRACED: a ring of 16 routers 10 ms apart, with 4 hosts each. Every host sends by TCP to one
# on another router, 1 to 4 hops away.
lassign $argv seconds traced
set ns [new Simulator]
if {$traced} { $ns trace-all [open out.tr w] }
set routers 16
set hosts 4
for {set r 0} {$r < $routers} {incr r} { set router($r) [$ns node] }
for {set r 0} {$r < $routers} {incr r} {
    $ns duplex-link $router($r) $router([expr {($r + 1) % $routers}]) 100Mb 10ms DropTail
    for {set h 0} {$h < $hosts} {incr h} {
        set host($r,$h) [$ns node]
        $ns duplex-link $host($r,$h) $router($r) 100Mb 1ms DropTail
    }
}
for {set r 0} {$r < $routers} {incr r} {
    for {set h 0} {$h < $hosts} {incr h} {
        set tcp [$ns create-connection TCP/Newreno $host($r,$h) TCPSink $host([expr {($r + $h + 1) % $routers}],$h) 0]
        $tcp set window_ 100
        $ns at [expr {0.001 * ($r + $h)}] "[$tcp attach-app FTP] start"
        lappend senders $tcp
    }
}
proc finish {} {
    foreach tcp $::senders { puts [$tcp set ack_] }
    exit 0
}
$ns at $seconds finish
$ns run
