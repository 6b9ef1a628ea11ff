// A doubly linked list whose links live in its members. A zeroed list is empty.
#ifndef GORO_PLATFORM_LIST_H
#define GORO_PLATFORM_LIST_H

#include "platform/compiler.h"

struct link {
    struct link *next, *previous;
};

struct list {
    struct link *first, *last;
};

static inline void list_append(struct list *list, struct link *link) {
    link->next = NULL;
    link->previous = list->last;
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
}

static inline void list_prepend(struct list *list, struct link *link) {
    link->previous = NULL;
    link->next = list->first;
    *(list->first ? &list->first->previous : &list->last) = link;
    list->first = link;
}

static inline void list_remove(struct list *list, struct link *link) {
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
}

// Removes and returns the first link, or returns NULL.
static inline struct link *list_pop(struct list *list) {
    struct link *link = list->first;
    if (link) {
        list->first = link->next;
        *(link->next ? &link->next->previous : &list->last) = NULL;
    }
    return link;
}

#endif
