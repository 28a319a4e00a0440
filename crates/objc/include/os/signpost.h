#pragma once
#include <os/log.h>

typedef unsigned long long os_signpost_id_t;
typedef unsigned char os_signpost_type_t;
#define OS_SIGNPOST_ID_EXCLUSIVE ((os_signpost_id_t)1)
#define os_signpost_id_generate(log) ((void)(log), OS_SIGNPOST_ID_EXCLUSIVE)
#define os_signpost_event_emit(log, id, ...) ((void)(log), (void)(id))
#define os_signpost_interval_begin os_signpost_event_emit
#define os_signpost_interval_end os_signpost_event_emit
