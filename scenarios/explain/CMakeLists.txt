target_sources(fmsim_scenarios PRIVATE
  as_json.cc
  as_text.cc
  explanation.cc
  slowest_span.cc
  stored_flow.cc
)
