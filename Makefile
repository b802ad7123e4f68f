EXTENSION = pg_wisp
ROOT := $(dir $(firstword $(MAKEFILE_LIST)))
VERSION_OF_WISP := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(ROOT)pg_wisp.control)

MODULE_big = pg_wisp
OBJS := $(patsubst $(ROOT)%.c,%.o,$(sort $(wildcard $(ROOT)src/*.c $(ROOT)src/*/*.c)))
DATA_built = pg_wisp--$(VERSION_OF_WISP).sql
EXTRA_CLEAN = $(OBJS:.o=.d)

# The install script, in the order that it runs.
SQL_SCRIPTS = \
	src/base/base.sql \
	src/worker/worker.sql \
	src/event/event.sql \
	src/authority/reach.sql \
	src/authority/directory.sql \
	src/authority/identity.sql \
	src/authority/grant.sql \
	src/authority/kind.sql \
	src/signal/signal.sql \
	src/action/tool.sql \
	src/action/action.sql \
	src/action/command.sql \
	src/agent/agent.sql \
	src/task/recipe.sql \
	src/task/task.sql \
	src/device/service_recovery.sql \
	src/overview/overview.sql \
	src/privileges.sql

PG_CPPFLAGS = -I$(ROOT)src -MMD -MP -DWISP_VERSION='"$(VERSION_OF_WISP)"'
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs 2>/dev/null)
# The targets of test/targets.mk install PostgreSQL's development files, so they work without them.
ifneq ($(wildcard $(PGXS)),)
include $(PGXS)
else
all install:
	$(error PGXS was not found: install postgresql-server-dev-NN, or set PG_CONFIG)
endif

override CFLAGS += -Wextra -Wno-unused-parameter -Wno-declaration-after-statement \
	-Wno-missing-field-initializers -fvisibility=hidden $(WERROR)

$(DATA_built): $(addprefix $(ROOT),$(SQL_SCRIPTS) Makefile)
	cat $(filter %.sql,$^) > $@

# A build outside the source tree takes only sources from it, never the products of another build.
VPATH =
vpath %.c $(ROOT)
vpath %.control $(ROOT)
$(OBJS): $(ROOT)Makefile $(ROOT)pg_wisp.control | $(sort $(dir $(OBJS)))
$(sort $(dir $(OBJS))):
	mkdir -p $@

-include $(OBJS:.o=.d)
include $(ROOT)test/targets.mk
