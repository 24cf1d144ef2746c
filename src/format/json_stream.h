/* Cuts JSON into items as it arrives, in pieces of any size: a file, a list or a watch. Takes any
 * number of documents, each an object, a list with "items", or a bare array of objects. The logs
 * that `kubectl cluster-info dump` prints between documents are passed over. */
#pragma once

#include "format/items.h"

struct json_stream;

struct json_stream *json_stream_new(struct item_sink sink);
void json_stream_free(struct json_stream *stream);
DEFINE_AUTO(struct json_stream *, json_stream_free);

/* For what an API server sends: an item that does not parse is tried again after json_mend. */
void json_stream_mend_items(struct json_stream *stream);

/* After an error the stream can only be freed. Its own errors read "line N: what is wrong". */
int json_stream_feed(struct json_stream *stream, const char *bytes, size_t length,
                     struct error *err);

/* After a failed feed: whether that was only because something else follows a "---", and if so how
 * many of those bytes came before it, and its line. */
bool json_stream_met_yaml(const struct json_stream *stream, size_t *ret_used, uint32_t *ret_line);

/* Fails if the input ended inside a document. */
int json_stream_finish(struct json_stream *stream, struct error *err);
