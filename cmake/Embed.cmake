# Compiles text files into a target, as a table that kernels/common/embedded.h describes.
#
#   gpuopt_embed(table ROOT PATTERN...)
#
# makes `table`.c in the current build folder, by running this file as a script.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(gpuopt_embed table root)
    list(TRANSFORM ARGN PREPEND ${root}/ OUTPUT_VARIABLE patterns)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS ${patterns})
    add_custom_command(OUTPUT ${table}.c
      COMMAND ${CMAKE_COMMAND} -DTABLE=${table} -DROOT=${root} "-DFILES=${files}"
              -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      COMMENT "Embedding ${root}" VERBATIM)
  endfunction()
  return()
endif()

set(texts "")
set(entries "")
foreach(file ${FILES})
  file(RELATIVE_PATH path ${ROOT} ${file})
  set(name ${path})
  if(path MATCHES "\\.lua$")
    string(REGEX REPLACE "(/init)?\\.lua$" "" name "gpuopt/${path}")
    string(REPLACE "/" "." name ${name})
  endif()
  string(MAKE_C_IDENTIFIER "text_${path}" symbol)
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(REPLACE "0x0a," "0x0a,\n" bytes "${bytes}")
  string(APPEND texts "static const unsigned char ${symbol}[] = {\n${bytes}0};\n")
  string(APPEND entries "{\"${name}\", \"${path}\", ${symbol}, sizeof ${symbol} - 1},\n")
endforeach()
file(WRITE ${TABLE}.c
  "#include \"common/embedded.h\"\n${texts}const gpuopt_embedded_file ${TABLE}[] = {\n${entries}{0}};\n")
