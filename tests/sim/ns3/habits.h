// What people's ns-3 programs do that is hard for several ranks.
#pragma once

#include <ns3/application-container.h>
#include <ns3/ipv4-address.h>
#include <ns3/point-to-point-helper.h>

#include <string>
#include <vector>

/// A ring of routers, each with its hosts.
struct Network {
    ns3::NodeContainer routers;
    ns3::NodeContainer hosts;
    std::vector<ns3::Ipv4Address> addresses;  ///< Of the hosts.
    ns3::NetDeviceContainer ring;
    ns3::PointToPointHelper links;
    ns3::ApplicationContainer sinks;
};

/// Before the first use of the simulator.
void prepare_habit(const std::string& name);
/// Runs a simulation, and returns the exit status.
int show_habit(const std::string& name, Network& network);
