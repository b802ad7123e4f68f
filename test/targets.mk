# Targets for working on pg_wisp. Each installs what it needs, and builds outside the checkout.
#
#   PG_CONFIG=path     use that server
#   BUILD=directory    keep objects there between runs
#   ONLY="reach 010"   test: run these tests; lint: run these checks
#   ACCEPT=1           test: take the output of regression and isolation tests as expected

.PHONY: test demo lint format bench print-cppflags

test:
	@$(ROOT)test/run

demo lint bench:
	@$(ROOT)test/$@/run

format:
	@$(ROOT)test/lint/format

# For clang-tidy, which must see the code as the compiler does.
print-cppflags:
	@printf '%s\n' $(CPPFLAGS)
