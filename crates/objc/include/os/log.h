// On a Mac these go to the system's log and not to the terminal, so here they go nowhere.
#pragma once

typedef const char *os_log_t;
#define OS_LOG_DEFAULT ((os_log_t) "")
#define OS_LOG_DISABLED OS_LOG_DEFAULT
#define OS_LOG_CATEGORY_POINTS_OF_INTEREST "PointsOfInterest"
#define os_log_create(subsystem, category) OS_LOG_DEFAULT
#define os_log(log, ...) ((void)(log))
#define os_log_debug os_log
#define os_log_info os_log
#define os_log_error os_log
#define os_log_fault os_log
