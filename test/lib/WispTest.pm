# A PostgreSQL::Test::Cluster that runs pg_wisp.
#
#   use WispTest;
#   use Test::More;
#
#   my $node = WispTest->start_node('main', estate => 1);
#   my $task = $node->sql(q{SELECT wisp.start_task('service_recovery', :'inputs')},
#       person => 'ana', vars => { inputs => '{"device_id": "acme-web", "service": "nginx"}' });
#   $node->fails_with('P0002', "SELECT wisp.task('$task')", 'hidden from zoe', person => 'zoe');
#   $node->wait_until('SELECT state FROM wisp.tasks', 'waiting', person => 'ana');
#
# Every method that runs SQL takes these options:
#
#   role          who logs in (see roles.sql): app_server with a person, otherwise the superuser
#   person        runs the SQL in one transaction, after act_as
#   partner, organization
#                 passed to act_as
#   mfa_age       seconds since the person passed MFA, by the test clock: 0 by default, undef for never
#   vars          psql variables, to be written :'name'
#   database      postgres by default
package WispTest;

use strict;
use warnings FATAL => 'all';
use parent 'PostgreSQL::Test::Cluster';

use Carp qw(croak);
use File::Basename qw(dirname);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More ();
use WispTest::Session;
use WispTest::Util qw(literal poll);

$ENV{PGUSER} = 'postgres';

my %DEFAULT_SETTINGS = (
	shared_preload_libraries => 'pg_wisp',
	'wisp.tasks_enabled' => 'on',
	'wisp.service_recovery_enabled' => 'on',
	log_statement => 'none',
	max_connections => 50,
	restart_after_crash => 'on',
	shared_buffers => '32MB',
	timezone => 'UTC');

# Work survives a crash, so without this a test could pass over one.
my @must_not_crash;

END
{
	for my $node (@must_not_crash)
	{
		next if slurp_file($node->logfile) !~ /^(TRAP.*|.*terminated by signal (?!9\b).*)/m;
		Test::More::diag("the server crashed: $1");
		$? ||= 1;
	}
}

# Starts a server with the extension and the roles of roles.sql. Options: settings (a hash),
# estate (load estate.sql), work (load work.sql as well), extension => 0 (create nothing),
# crashes => 1 (it is meant to), and those of Cluster's init.
sub start_node
{
	my ($class, $name, %options) = @_;
	my %settings = (%DEFAULT_SETTINGS, %{ delete $options{settings} // {} });
	my ($estate, $work) = delete @options{qw(estate work)};
	my $fixture = $work ? 'work.sql' : $estate ? 'estate.sql' : 'roles.sql';
	my $extension = delete $options{extension} // 1;
	my $crashes = delete $options{crashes};
	my @initdb = ('--username=postgres', '--encoding=UTF8', '--locale=C', @{ $options{extra} // [] });

	my $self = $class->new($name);
	$self->init(%options, extra => \@initdb);
	$self->append_conf('postgresql.conf', "$_ = " . literal($settings{$_})) for sort keys %settings;
	$self->start;
	push @must_not_crash, $self if !$crashes;
	$self->install($fixture) if $extension;
	return $self;
}

# Creates the extension and loads a fixture of this folder. Takes the options of sql.
sub install
{
	my ($self, $fixture, %options) = @_;
	$self->sql("CREATE EXTENSION pg_wisp;\n\\i " . literal(dirname(__FILE__) . "/$fixture"), %options);
	return;
}

# Opens a connection that stays open: see WispTest::Session. Takes role, database and vars.
sub session
{
	my ($self, %options) = @_;
	my $role = $options{role} // (defined $options{person} ? 'app_server' : 'postgres');
	my $vars = $options{vars} // {};
	return WispTest::Session->new(
		$self->installed_command('psql'),
		'--dbname=' . $self->connstr($options{database} // 'postgres'),
		"--username=$role", map { "--set=$_=$vars->{$_}" } keys %$vars);
}

sub _run
{
	my ($self, $method, $sql, %options) = @_;
	my $session = $self->session(%options);
	$session->query('\set ON_ERROR_STOP on');
	if (defined $options{person})
	{
		$session->begin_as($options{person}, %options);
		$sql = "$sql\n;COMMIT";
	}
	return $session->$method($sql);
}

# Returns what the SQL prints, unaligned and without headers. Dies at the first error.
sub sql
{
	my ($self, $sql, %options) = @_;
	return $self->_run('query', $sql, %options);
}

# Returns the first error as "SQLSTATE: message", with its detail and hint, or '' if there is none.
sub error_of
{
	my ($self, $sql, %options) = @_;
	return $self->_run('error_of', $sql, %options);
}

# A test that the SQL raises this SQLSTATE.
sub fails_with
{
	my ($self, $sqlstate, $sql, $name, %options) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return Test::More::like($self->error_of($sql, %options), qr/^\Q$sqlstate\E:/, $name);
}

# Polls until the SQL prints the expected text (t by default) or matches the pattern, and returns
# what it printed. Dies after timeout seconds.
sub wait_until
{
	my ($self, $sql, $expected, %options) = @_;
	$expected //= 't';
	my $pattern = ref $expected ? $expected : qr/\A\Q$expected\E\z/;
	my $last;
	poll(sub { ($last = $self->sql($sql, %options)) =~ $pattern },
		$options{timeout})
	  or croak "timed out waiting for \"$expected\"; the last result was \"$last\" from: $sql";
	return $last;
}

# Changes settings (undef resets one), and returns once the server has reloaded.
sub set
{
	my ($self, %settings) = @_;
	my $loaded = $self->sql('SELECT pg_conf_load_time()');
	for my $name (sort keys %settings)
	{
		my $value = $settings{$name};
		$self->sql("ALTER SYSTEM SET $name = " . (defined $value ? literal($value) : 'DEFAULT'));
	}
	$self->reload;
	$self->wait_until("SELECT pg_conf_load_time() <> '$loaded'");
	return;
}

# Moves the clock that wisp.now() reads forward by so many seconds, from where it is.
sub advance_clock
{
	my ($self, $seconds) = @_;
	my $offset = $self->sql(q{SELECT setting FROM pg_settings WHERE name = 'wisp.clock_offset'});
	$self->set('wisp.clock_offset' => $offset + $seconds);
	return;
}

# Waits until all due work is done and all events are published. Takes database.
sub wait_until_idle
{
	my ($self, %options) = @_;
	$self->wait_until(
		q{SELECT NOT EXISTS (SELECT FROM wisp_private.queue WHERE lane BETWEEN 1 AND 3)
			AND NOT EXISTS (SELECT FROM wisp_private.outbox)}, 't', %options);
	return;
}

# Waits until the database has its lead coordinator and its publisher. Takes database.
sub wait_for_workers
{
	my ($self, %options) = @_;
	$self->wait_until(
		q{SELECT count(DISTINCT backend_type) FROM pg_stat_activity
			WHERE datname = current_database() AND backend_type LIKE 'pg_wisp%' AND state IS NOT NULL},
		2, %options);
	return;
}

# Runs the function while the database postgres has no workers, as DDL on a database arranges.
sub without_workers
{
	my ($self, $function) = @_;
	my $session = $self->session;
	$session->query('BEGIN; ALTER DATABASE postgres ALLOW_CONNECTIONS true');
	$self->wait_until(
		q{SELECT count(*) FROM pg_stat_activity WHERE datname = 'postgres' AND backend_type LIKE 'pg_wisp%'},
		0);
	$function->();
	$session->query('ROLLBACK');
	return;
}

# Returns the state and parent of a process, or nothing if it is gone.
sub _process_status
{
	my ($pid) = @_;
	my $stat = eval { slurp_file("/proc/$pid/stat") } // '';
	return $stat =~ /.*\) (\S) (\d+)/s;
}

sub _is_in_state
{
	my ($pid, $states) = @_;
	my ($state) = _process_status($pid);
	return ($state // 'X') =~ $states;
}

# Kills the postmaster and all its children with SIGKILL, so that none of them can tidy up. Finding
# them takes a while, so a function, if given, runs in the last moment before the signal.
sub crash
{
	my ($self, $last_moment) = @_;
	my $pid_file = $self->data_dir . '/postmaster.pid';
	my ($postmaster) = slurp_file($pid_file) =~ /^(\d+)/;

	# Stopped, it cannot start a child that we would miss.
	kill 'STOP', $postmaster;
	poll(sub { _is_in_state($postmaster, qr/[TZX]/) });
	my @children = grep { ((_process_status($_))[1] // 0) == $postmaster }
	  map { m{(\d+)$} } glob '/proc/[0-9]*';
	$last_moment->() if $last_moment;
	kill 'KILL', @children;
	$self->kill9;
	for my $pid ($postmaster, @children)
	{
		poll(sub { _is_in_state($pid, qr/[ZX]/) })
		  or croak "process $pid survived SIGKILL";
	}

	# Until init reaps the postmaster, its lock files would look as if they were still held.
	unlink $pid_file, $self->host . '/.s.PGSQL.' . $self->port . '.lock';
	return;
}

sub crash_and_restart
{
	my ($self) = @_;
	$self->crash;
	$self->start;
	return;
}

1;
