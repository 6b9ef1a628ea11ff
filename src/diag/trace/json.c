// The numbers are formatted by hand, as printf would take most of the writer's time.
#include "diag/trace/json.h"

#include "diag/output.h"
#include "platform/text.h"

#include <string.h>
#include <unistd.h>

enum { LONGEST_LINE = 2048, LONGEST_NAME = 200 };

static ALWAYS_INLINE char *put(char *at, const char *text) {
    return mempcpy(at, text, strlen(text));
}

static char *put_string(char *at, const char *text) {
    *at++ = '"';
    for (; *text; text++) {
        if (*text == '"' || *text == '\\') *at++ = '\\';
        *at++ = *text;
    }
    *at++ = '"';
    return at;
}

static char *put_number(char *at, uint64_t number) {
    size_t digits = 1;
    for (uint64_t rest = number / 10; rest; rest /= 10) {
        digits++;
    }
    for (size_t i = digits; i-- > 0; number /= 10) {
        at[i] = (char)('0' + number % 10);
    }
    return at + digits;
}

static char *put_microseconds(char *at, int64_t nanoseconds) {
    char *point = put_number(at, (uint64_t)nanoseconds / 1000);
    at = put_number(point, 1000 + (uint64_t)nanoseconds % 1000);
    *point = '.';
    return at;
}

void goro__json_flush(struct json *json) {
    if (!json->error) json->error = goro__output_write(json->file, json->buffer, json->used);
    json->used = 0;
}

// A viewer takes thread 0 for the kernel's idle task, so the tracks count from 1.
static char *begin_line(struct json *json, const char *before, size_t track) {
    if (json->used > sizeof json->buffer - LONGEST_LINE) goro__json_flush(json);
    char *at = put_number(put(put(json->buffer + json->used, before), "{\"pid\":"), json->process);
    return put_number(put(at, ",\"tid\":"), track + 1);
}

static void end_line(struct json *json, char *at) {
    json->used = (size_t)(put(at, "}}") - json->buffer);
}

static void end_with_name(struct json *json, char *at, const char *what, const char *name) {
    at = put_string(put(at, ",\"ph\":\"M\",\"name\":"), what);
    end_line(json, put_string(put(at, ",\"args\":{\"name\":"), name));
}

void goro__json_begin(struct json *json, int file) {
    json->file = file;
    json->process = (uint64_t)getpid();
    char name[LONGEST_NAME];
    goro__copy_text(name, sizeof name, program_invocation_short_name);
    end_with_name(json, begin_line(json, "[\n", 0), "process_name", name);
}

void goro__json_track(struct json *json, size_t track, const char *name) {
    end_with_name(json, begin_line(json, ",\n", track), "thread_name", name);
}

void goro__json_slice(struct json *json, const struct slice *slice) {
    char *at = begin_line(json, ",\n", slice->track);
    at = put_string(put(at, ",\"ph\":\"X\",\"cat\":"), slice->category);
    at = put_string(put(at, ",\"name\":"), slice->name);
    at = put_microseconds(put(at, ",\"ts\":"), slice->start);
    at = put_microseconds(put(at, ",\"dur\":"), slice->length);
    if (slice->arrow_in) {
        at = put_number(put(at, ",\"flow_in\":true,\"bind_id\":"), slice->arrow_in);
    } else if (slice->arrow_out) {
        at = put_number(put(at, ",\"flow_out\":true,\"bind_id\":"), slice->arrow_out);
    }
    at = put(at, ",\"args\":{");
    for (size_t i = 0; i < 2 && slice->arguments[i].key; i++) {
        const struct slice_argument *argument = &slice->arguments[i];
        if (i > 0) *at++ = ',';
        at = put(put_string(at, argument->key), ":");
        at = argument->text ? put_string(at, argument->text) : put_number(at, argument->number);
    }
    end_line(json, at);
}

int goro__json_end(struct json *json) {
    json->used = (size_t)(put(json->buffer + json->used, "\n]\n") - json->buffer);
    goro__json_flush(json);
    return json->error;
}
