find_library(CUVET_LIB_re2 libre2.a REQUIRED)
target_link_libraries(cuvet_host PUBLIC ${CUVET_LIB_re2})

cuvet_embed(cuvet_host embedded_host_tables data/messages.toml data/xids.toml data/chips.toml)
