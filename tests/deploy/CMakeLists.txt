# over_ssh needs root and takes minutes, so it is run by hand.
add_test(NAME Deploy.PackagesRunOutsideTheCheckout
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packages ${PROJECT_BINARY_DIR})
add_test(NAME Deploy.BadInventoriesAreRefused COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/inventories)
