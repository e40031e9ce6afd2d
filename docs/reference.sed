# Shows a header to Doxygen. Its plain comments become documentation, the first of them that of the file.
/NOLINT|clang-format o/s,//.*,,
1s,^//,/// @file\n//,
s,^( *)//( |$),\1///\2,

# The namespace of the build mode is no part of a name.
s,^inline namespace AETHER_(MODE|LOOPS)_,extern "C++",

# Which types are friends is of no use to a reader, and Doxygen takes them for functions.
/^ *friend [A-Za-z:]+;$/d
