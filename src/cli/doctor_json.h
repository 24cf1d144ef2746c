#pragma once

#include "explain/doctor/report.h"
#include "format/json_writer.h"

void doctor_write_json(struct json_writer *json, const struct report *report,
                       const struct text_list *unread);
