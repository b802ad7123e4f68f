/* A server built with glibc before 2.26 includes this header, which is now part of locale.h. */
#include <locale.h>
