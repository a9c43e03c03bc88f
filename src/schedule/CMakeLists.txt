target_sources(cuvio_objects PRIVATE
  damage_tracker.cpp planned_feed.cpp scheduler.cpp scheduler_rules.cpp segmenter.cpp selection.cpp)
