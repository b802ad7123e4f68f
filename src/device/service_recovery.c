/*
 * The service recovery recipe's own switch. The recipe itself is in service_recovery.sql.
 */
#include "base/wisp.h"

#include "device/service_recovery.h"
#include "task/task.h"

static void
require_switch(const char *recipe)
{
	if (strcmp(recipe, "service_recovery") == 0 && !settings.service_recovery_enabled)
		ereport(ERROR, errcode(ERRCODE_WISP_SWITCHED_OFF),
				errmsg("service recovery is switched off"),
				errhint("A superuser can turn on wisp.service_recovery_enabled."));
}

void
service_recovery_init(void)
{
	task_on_admit(require_switch);
}
