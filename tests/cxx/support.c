#include "support.h"

#include "../support/goroutines.h"

void change_thread(void) {
    migrate();
}
