# Two hosts on each side of a bottleneck, with a TCP and a CBR flow from left to right and the same back. The links are
# alike, so many events are simultaneous. A test adds what it is about, an end, and `$ns run`.
set ns [new Simulator]
set trace [open out.tr w]
$ns trace-all $trace
foreach name {l0 l1 left right r0 r1} { set node($name) [$ns node] }
foreach {a b} {l0 left l1 left r0 right r1 right} { $ns duplex-link $node($a) $node($b) 10Mb 1ms DropTail }
$ns duplex-link $node(left) $node(right) 2Mb 10ms [expr {[info exists queue] ? $queue : "DropTail"}]
$ns queue-limit $node(left) $node(right) 8

foreach {i from to} {0 l0 r0 1 r0 l0} {
    set tcp($i) [new Agent/TCP/Newreno]
    set sink($i) [new Agent/TCPSink]
    $ns attach-agent $node($from) $tcp($i)
    $ns attach-agent $node($to) $sink($i)
    $ns connect $tcp($i) $sink($i)
    set ftp($i) [$tcp($i) attach-app FTP]
}
foreach {i from to} {0 l1 r1 1 r1 l1} {
    set udp($i) [new Agent/UDP]
    set monitor($i) [new Agent/LossMonitor]
    $ns attach-agent $node($from) $udp($i)
    $ns attach-agent $node($to) $monitor($i)
    $ns connect $udp($i) $monitor($i)
    set cbr($i) [new Application/Traffic/CBR]
    $cbr($i) attach-agent $udp($i)
}

proc start {} {
    foreach i {0 1} { $::ns at 0.1 "$::ftp($i) start; $::cbr($i) start" }
}

proc report {} {
    foreach i {0 1} { puts "acked [$::tcp($i) set ack_], got [$::monitor($i) set npkts_], lost [$::monitor($i) set nlost_]" }
}

proc finish {} {
    $::ns flush-trace
    close $::trace
    report
    exit 0
}
