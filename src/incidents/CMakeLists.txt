weir_module(incidents weir_quota)
if(TARGET incidents_test)
  target_sources(incidents_test PRIVATE ${PROJECT_SOURCE_DIR}/tests/unit/quota/rig.cpp)
endif()
