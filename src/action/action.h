/*
 * An action: one call of a tool, from its proposal to its end, with its approval if it has one.
 *
 * The functions that change an action do so in memory, and queue its events and timers.
 * actions_save() then writes it, in the same transaction.
 */
#ifndef WISP_ACTION_H
#define WISP_ACTION_H

#include "action/gate.h"
#include "worker/queue.h"

/* An approved action that is not released in this time expires, as does an unclaimed command. */
#define RELEASE_WINDOW MINUTES(10)

typedef enum ActionState
{
	ACTION_PENDING_APPROVAL,
	ACTION_QUEUED,
	ACTION_RUNNING,
	ACTION_SUCCEEDED, /* the first of the states in which it has ended */
	ACTION_FAILED,
	ACTION_DENIED,
	ACTION_REJECTED,
	ACTION_EXPIRED,
	ACTION_CANCELLED,
	ACTION_UNCERTAIN,
} ActionState;

typedef enum ApprovalState
{
	APPROVAL_NOT_ASKED,
	APPROVAL_PENDING,
	APPROVAL_APPROVED,
	APPROVAL_REJECTED,
	APPROVAL_EXPIRED,
	APPROVAL_CANCELLED,
} ApprovalState;

extern const char *const action_state_names[];
extern const char *const approval_state_names[];

typedef struct Approval
{
	ApprovalKind kind;
	ApprovalState state;
	const char *digest;
	const char *summary;
	List *target_labels;
	const Reach *decider_needs;
	TimestampTz expires_at;
	const char *decided_by;
	TimestampTz decided_at;
} Approval;

typedef struct Action
{
	Id id;
	Mandate mandate;
	const char *agent;
	const char *tool;
	Id task_id;
	const char *step;
	TimestampTz created_at;

	ActionState state;
	Jsonb *arguments;
	bool arguments_quote_results; /* of earlier calls, which may have reached further */
	int64 access_epoch;           /* its person's, when it last passed the gate */
	const Reach *needs;
	Jsonb *result;
	bool result_is_about_targets; /* and cannot show anything else that was in reach */
	const char *reason;
	TimestampTz deadline; /* for the approval, the release or the lease, by state */
	TimestampTz ended_at;
	Approval approval;

	bool is_command;
	const char *route;
	Id lease;
	const char *executor;
	int claims;

	ItemPointerData location; /* invalid until it is stored */
	bool is_changed;
	bool is_to_be_offered;
} Action;

static inline bool
action_has_ended(const Action *action)
{
	return action->state >= ACTION_SUCCEEDED;
}

/* Whether an executor has it, so that it cannot be called back. */
static inline bool
action_is_out(const Action *action)
{
	return action->is_command && action->state == ACTION_RUNNING;
}

/* action.c: its states. */
extern void action_move(Action *action, ActionState state, const char *reason);
extern void action_queue(Action *action, Lane lane);

/* Ends one that is not with an executor: as uncertain instead, if it has been and may have run. */
extern void action_withhold(Action *action, ActionState state, const char *reason);

/* Expires it, or ends its lease, if its deadline has passed. Returns whether it had. */
extern bool action_meet_deadline(Action *action);

/* Called when a stored action changes state. The function may move it on. */
extern void action_on_change(void (*function)(Action *action));

/* action_run.c: proposing, releasing and running. */
extern const WorkHandler action_handler;

/* Denies it or asks for approval, as the verdict says. True if it is free to run instead. */
extern bool action_admit(Action *action, const Call *call, Verdict verdict);

/* Passes the gate again, and changes nothing. */
extern Verdict action_recheck(const Action *action, Authority *authority, Call *call);

/* Acts on that verdict. True if it may run now; otherwise it has been moved on or put off. */
extern bool action_release(Action *action, const Call *call, Verdict verdict);

/* Runs a SQL tool here, or has it run alone. */
extern void action_execute(Action *action, const Call *call);

/* action_store.c */
extern void actions_save(const List *actions);
extern List *actions_load(Value ids);

/* NULL if it is missing, or is not that partner's when one is named. */
extern Action *action_lock(Id id, const char *partner);
extern Action *action_try_lock(Id id);

/* Locks one that was read without its lock. False if it has changed since, or is being changed. */
extern bool action_lock_unchanged(const Action *action);
extern Jsonb *action_step_result(const char *partner, Id task_id, const char *step);

/* action_withdraw.c: ending actions because what they depend on has gone. */
extern void action_init(void);
extern void actions_withdraw_tool(const char *tool, bool only_if_asked, const char *reason);
extern void actions_withdraw_agent(const char *agent, const char *reason);

#endif
