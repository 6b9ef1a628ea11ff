// Stands in for the library's header of this name, so that its calls can be made to fail.
#ifndef GORO_PLATFORM_DIRECT_CALL_H
#define GORO_PLATFORM_DIRECT_CALL_H

#include "platform/os.h"

#define direct_call goro__system_call

#endif
