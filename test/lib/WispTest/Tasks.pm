# Starts tasks on a WispTest node with the estate, and plays their people and their executor.
#
#   my $tasks = WispTest::Tasks->new($node);
#   my $task = $tasks->start('service_recovery', '{"device_id": "acme-web", "service": "nginx"}');
#   $tasks->answer('get_service_status', '{"state": "stopped"}');
#   $tasks->reaches($task, 'waiting execute approval', 'it asks first');
#
# Methods take WispTest's options for a person, who is ana unless they say otherwise.
package WispTest::Tasks;

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use Test::More ();
use WispTest::Util qw(literal poll);

sub new
{
	my ($class, $node) = @_;
	return bless { node => $node, sessions => {}, owners => {} }, $class;
}

# Connections stay open, since a test asks hundreds of questions.
sub session
{
	my ($self, $role) = @_;
	return $self->{sessions}{$role} //= $self->{node}->session(role => $role);
}

# Call after the server has restarted.
sub reconnect
{
	my ($self) = @_;
	$self->{sessions} = {};
	return;
}

sub _run
{
	my ($self, $method, $sql, %options) = @_;
	my $session = $self->session('app_server');
	$session->begin_as($options{person} // 'ana', %options);
	return $session->$method("$sql;\nCOMMIT");
}

sub sql
{
	my ($self, $sql, %options) = @_;
	return $self->_run('query', $sql, %options);
}

# The first line of the error, or ''.
sub error_of
{
	my ($self, $sql, %options) = @_;
	return $self->_run('error_of', $sql, %options) =~ s/\n.*//sr;
}

sub register
{
	my ($self, $name, $definition) = @_;
	return $self->session('app_admin')
	  ->query("SELECT wisp.register_recipe('$name', " . literal($definition) . ')');
}

# Registers close_ticket(ticket_id) at a tier, which also counts its runs in app.closings.
sub register_close_ticket
{
	my ($self, $tier) = @_;
	my $approval = $tier == 3 ? "'supervised'" : 'NULL';
	return $self->session('app_admin')->query(qq{
		CREATE TABLE IF NOT EXISTS app.closings (ticket_id bigint);
		CREATE OR REPLACE FUNCTION app.close_ticket(ticket_id bigint) RETURNS text LANGUAGE sql AS \$\$
			INSERT INTO app.closings VALUES (ticket_id);
			UPDATE app.tickets SET status = 'closed' WHERE id = ticket_id RETURNING status \$\$;
		SELECT wisp.allow_table('app.closings');
		GRANT INSERT ON app.closings TO wisp_agent;
		GRANT UPDATE (status) ON app.tickets TO wisp_agent;
		SELECT wisp.register_tool(name => 'close_ticket', description => 'Close a ticket.', tier => $tier,
			approval => $approval, permission => 'tickets:write', handler => 'app.close_ticket',
			targets => '{"ticket_id": "ticket"}')});
}

# How often close_ticket has run since this was last asked.
sub closings
{
	my ($self) = @_;
	return $self->session('app_admin')
	  ->query('WITH taken AS (DELETE FROM app.closings RETURNING 1) SELECT count(*) FROM taken');
}

sub _start_sql
{
	my ($recipe, $inputs, %options) = @_;
	my @arguments = ($recipe, $inputs // '{}', @options{qw(grant key)});
	return 'SELECT wisp.start_task(' . join(', ', map { literal($_) } @arguments) . ')';
}

# Also takes grant, and key for an idempotency key.
sub start
{
	my ($self, $recipe, $inputs, %options) = @_;
	my $task = $self->sql(_start_sql($recipe, $inputs, %options), %options);
	$self->{owners}{$task} = $options{person};
	return $task;
}

sub refusal
{
	my ($self, $recipe, $inputs, %options) = @_;
	return $self->error_of(_start_sql($recipe, $inputs, %options), %options);
}

sub _as_owner
{
	my ($self, $task, $sql) = @_;
	return $self->sql($sql, person => $self->{owners}{$task});
}

# An expression over the task's row in wisp.tasks.
sub field
{
	my ($self, $task, $expression) = @_;
	return $self->_as_owner($task, "SELECT $expression FROM wisp.tasks WHERE id = '$task'");
}

# Its state, phase, and what it waits on or its outcome, as far as it has them.
sub status
{
	my ($self, $task) = @_;
	return $self->field($task, q{concat_ws(' ', state, phase, waiting_on, outcome)});
}

sub await
{
	my ($self, $task, $expected) = @_;
	my $status;
	poll(sub { ($status = $self->status($task)) eq $expected || $status =~ /^(completed|handed_off|failed|cancelled|expired)/ });
	croak "expected \"$expected\", but the task is \"$status\": " . $self->field($task, 'reason')
	  if $status ne $expected;
	return $task;
}

# A test that the task comes to this status.
sub reaches
{
	my ($self, $task, $expected, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return Test::More::is(eval { $self->await($task, $expected); '' } // $@, '', $name);
}

# Such as "look succeeded, close rejected".
sub operations
{
	my ($self, $task) = @_;
	return $self->_as_owner(
		$task, qq{
		SELECT string_agg(concat_ws(' ', operation ->> 'step', operation ->> 'state'), ', ')
		FROM jsonb_array_elements(wisp.task('$task') -> 'operations') operation});
}

sub _decide
{
	my ($self, $task, $call) = @_;
	my $sql = "SELECT wisp.$call FROM wisp.approvals WHERE task_id = '$task' AND state = 'pending'";
	return poll(sub { $self->_as_owner($task, $sql) }) || croak 'no approval was asked for';
}

sub approve
{
	my ($self, $task) = @_;
	return $self->_decide($task, 'approve(id, digest)');
}

sub reject
{
	my ($self, $task, $reason) = @_;
	return $self->_decide($task, 'reject(id, ' . literal($reason) . ')');
}

sub cancel
{
	my ($self, $task) = @_;
	return $self->_as_owner($task, "SELECT wisp.cancel_task('$task')");
}

# Claims one command, if there is one. Returns its id and lease as SQL arguments, its tool and its arguments.
sub try_claim
{
	my ($self) = @_;
	return split /\|/, $self->session('app_executor')->query(
		q{SELECT format('%L, %L', id, lease), tool, arguments FROM wisp.claim_commands('test', 1)});
}

# Waits for the next command, which must be of this tool, and returns its id and lease.
sub claim
{
	my ($self, $tool) = @_;
	my @command;
	poll(sub { @command = $self->try_claim; scalar @command }) or croak "$tool was not offered";
	croak "$command[1] was offered in place of $tool" if $command[1] ne $tool;
	return $command[0];
}

sub complete
{
	my ($self, $lease, $result) = @_;
	return $self->session('app_executor')
	  ->query("SELECT wisp.complete_command($lease, " . literal($result) . ')');
}

sub answer
{
	my ($self, $tool, $result) = @_;
	return $self->complete($self->claim($tool), $result);
}

1;
