add_library(faulty_system MODULE faulty_system.cc)
# It is loaded ahead of a sanitizer's runtime.
target_compile_options(faulty_system PRIVATE -fno-sanitize=all)
target_link_options(faulty_system PRIVATE -fno-sanitize=all)

add_executable(sdk_relay sdk_relay.cc)
target_link_libraries(sdk_relay PRIVATE bloomgrid::client fmt::fmt)

# The real program, less one fence.
function(planted_build name fence)
  add_executable(planted-${name} planted_rules.cc ${PROJECT_SOURCE_DIR}/tools/cli/main.cc)
  target_compile_definitions(planted-${name} PRIVATE WAIVED_FENCE=${fence})
  target_link_libraries(planted-${name} PRIVATE bloomgrid::commands bloomgrid::cli_parts)
  bloomgrid_limit_includes(planted-${name})
endfunction()
planted_build(early-acknowledgement kEveryMemberStores)
planted_build(no-pledge kAnswerOnlyWithPledges)

set(python /usr/bin/python3 -B)
add_test(NAME Campaign.Checker COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/checker_test.py)

# campaign_test(NAME SCRIPT OPTION...) is skipped where namespaces cannot be made.
function(campaign_test name script)
  add_test(NAME Campaign.${name}
           COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/${script} --build ${PROJECT_BINARY_DIR} ${ARGN})
  set_tests_properties(Campaign.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()

foreach(fault early-acknowledgement no-pledge)
  campaign_test(Catches.${fault} campaign.py --clusters 1 --planted ${fault} --overlap 1 --only split_brain)
endforeach()
# Seeds that have shown faults. A seed repeats the faults, but not the timing.
campaign_test(StartOnAFullDisk campaign.py --clusters 1 --seed 2 --faults 14)
campaign_test(UnsureAndFailedKeysInOneBatch campaign.py --clusters 1 --seed 4 --faults 18)
campaign_test(Soak soak.py --minutes 0.3)
