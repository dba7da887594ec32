# Writes OUTPUT: the copyright notices of the Debian packages that supplied FILES, then the
# licence texts that those refer to.

cmake_minimum_required(VERSION 3.25)

set(rule "================================================================================")
file(WRITE ${OUTPUT} "cuvet is linked statically with the libraries below.\n")

find_program(dpkg_query dpkg-query)
if(NOT dpkg_query)
  message(WARNING "Without dpkg, ${OUTPUT} only names the libraries: add their notices to ship it")
  list(JOIN FILES "\n" lines)
  file(APPEND ${OUTPUT} "\n${lines}\n")
  return()
endif()

set(licences "")
foreach(file ${FILES})
  file(REAL_PATH ${file} file)
  execute_process(COMMAND ${dpkg_query} -S ${file} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:]+" package "${owner}")
  if(NOT EXISTS /usr/share/doc/${package}/copyright)
    message(WARNING "No notice was found for ${file}: add it to ${OUTPUT} to ship that")
    file(APPEND ${OUTPUT} "\n${rule}\n${file}\n${rule}\n")
    continue()
  endif()
  execute_process(COMMAND ${dpkg_query} -W "-f=\${source:Package} \${source:Version}" ${package}
                  OUTPUT_VARIABLE source)
  file(READ /usr/share/doc/${package}/copyright notice)
  file(APPEND ${OUTPUT} "\n${rule}\n${source}\n${rule}\n\n${notice}")
  string(REGEX MATCHALL "/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]" named "${notice}")
  list(APPEND licences ${named})
endforeach()

list(REMOVE_DUPLICATES licences)
foreach(licence ${licences})
  if(EXISTS ${licence})
    file(READ ${licence} text)
    file(APPEND ${OUTPUT} "\n${rule}\n${licence}\n${rule}\n\n${text}")
  endif()
endforeach()
