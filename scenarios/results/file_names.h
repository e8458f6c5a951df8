// What a results folder holds. docs/results.md describes each file.
#pragma once

#include <string_view>

namespace fmsim::scenarios::file_names {

inline constexpr const char* flows = "flows.csv";
inline constexpr const char* links = "links.csv";
inline constexpr const char* link_series = "link_series.csv";
inline constexpr const char* flow_series = "flow_series.csv";
inline constexpr const char* counters = "counters.csv";
inline constexpr const char* collectives = "collectives.csv";
inline constexpr const char* iterations = "iterations.csv";
inline constexpr const char* calls = "calls.csv";
inline constexpr const char* timeline = "timeline.csv";
inline constexpr const char* summary = "summary.json";
inline constexpr const char* scenario = "scenario.yaml";
inline constexpr const char* inputs = "inputs";
inline constexpr const char* report = "report.html";
inline constexpr const char* fct = "fct.csv";
inline constexpr const char* sweep = "sweep.csv";
/// A results folder of its own, for a run that failed before its end.
inline constexpr const char* partial = "partial";

inline constexpr const char* lock = ".fmsim-lock";
/// The folder in which new results grow.
inline constexpr const char* work = ".fmsim-unfinished";
/// Within that: a checkpoint of the run before its first event, so that `resume` works however early it is killed.
inline constexpr const char* start = "start";

inline constexpr const char* checkpoint = "checkpoint.fmsim";
inline constexpr const char* previous_checkpoint = "checkpoint-previous.fmsim";
/// With a release after it: a folder for the checkpoint that only that release, with its plugins, can continue.
inline constexpr std::string_view kept_checkpoint_prefix = "checkpoint-";
/// A recording that checkpoints refer to has eight hex digits between these.
inline constexpr std::string_view recording_prefix = "recording-";
inline constexpr std::string_view recording_suffix = ".fmsim";

}  // namespace fmsim::scenarios::file_names
