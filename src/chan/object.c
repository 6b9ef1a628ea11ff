#include "chan/object.h"

#include <goro/call.h>

void goro_object_retain(void *object) {
    struct object *head = object;
    if (tool_is_attached()) goro__check_alive(head);
    if (head) atomic_fetch_add_explicit(&head->references, 1, memory_order_relaxed);
}

void goro_object_release(void *object) {
    struct object *head = object;
    if (head && object_drop(head)) head->destroy(head);
}
