# One psql process that stays connected, for open transactions, lock waits and LISTEN.
#
#   my $session = $node->session(role => 'app_server');
#   $session->begin_as('ana');
#   $session->query('LISTEN wisp_events; COMMIT');
#   my $payload = $session->next_notification->{payload};
#
# PostgreSQL's own BackgroundPsql differs between versions, and drops notifications.
package WispTest::Session;

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use IPC::Run ();
use WispTest::Util qw(literal poll $TIMEOUT);

our @CARP_NOT = ('WispTest');

my $END = '--- end of answer ---';
my $NOTIFICATION = qr/^Asynchronous notification "(.*?)"(?: with payload "(.*)")? received from .*\n/m;

sub new
{
	my ($class, @psql) = @_;
	my $self = bless { in => '', out => '', err => '', notifications => [] }, $class;
	$self->{timer} = IPC::Run::timer($TIMEOUT);
	$self->{psql} = IPC::Run::start(
		[ @psql, qw(--no-psqlrc --no-align --tuples-only --quiet --set=VERBOSITY=verbose --file=-) ],
		\$self->{in}, \$self->{out}, \$self->{err}, $self->{timer});
	$self->query('');
	return $self;
}

# Sends SQL that may block. Collect its result with answer, error or result.
sub submit
{
	my ($self, $sql) = @_;
	$self->{in} .= "$sql\n;\n\\echo '$END'\n\\warn '$END'\n";
	$self->{psql}->pump_nb if $self->{psql}->pumpable;
	return;
}

# Waits for what was submitted. Returns its output, and its first error or ''.
sub result
{
	my ($self) = @_;
	my $is_complete = sub { $self->{out} =~ /^$END\n/m && $self->{err} =~ /^$END\n/m };
	$self->{timer}->start($TIMEOUT);
	while (!$is_complete->() && $self->{psql}->pumpable)
	{
		croak "psql gave no answer in $TIMEOUT s: $self->{err}" if $self->{timer}->is_expired;
		$self->{psql}->pump;
	}
	my $exited = !$is_complete->();
	my ($out, $err) = map { s/^$END\n//mr } @$self{qw(out err)};
	@$self{qw(out err)} = ('', '');

	while ($out =~ s/$NOTIFICATION//)
	{
		push @{ $self->{notifications} }, { channel => $1, payload => $2 // '' };
	}
	my ($error) = $err =~ /\b(?:ERROR|FATAL|PANIC|error): +(.*)/s;
	$error //= $exited ? "psql has exited: $err" : '';
	chomp($out, $error);
	return ($out, $error);
}

# What the submitted SQL printed. Dies if it failed.
sub answer
{
	my ($self) = @_;
	my ($out, $error) = $self->result;
	croak "SQL failed: $error" if $error ne '';
	return $out;
}

# The submitted SQL's error, as "SQLSTATE: message", or '' if it succeeded.
sub error
{
	my ($self) = @_;
	return ($self->result)[1];
}

sub query
{
	my ($self, $sql) = @_;
	$self->submit($sql);
	return $self->answer;
}

sub error_of
{
	my ($self, $sql) = @_;
	$self->submit($sql);
	return $self->error;
}

# Begins a transaction as a person. Takes partner, organization and mfa_age, as WispTest does.
sub begin_as
{
	my ($self, $person, %options) = @_;
	my $mfa_age = exists $options{mfa_age} ? $options{mfa_age} : 0;
	my @arguments = (
		literal($person),
		map { "$_ => " . literal($options{$_}) } grep { defined $options{$_} } qw(partner organization));
	push @arguments, "mfa_at => wisp.now() - make_interval(secs => $mfa_age)" if defined $mfa_age;
	$self->query('BEGIN; SELECT wisp.act_as(' . join(', ', @arguments) . ')');
	return;
}

# Takes the notifications that have arrived, each a hash of channel and payload.
sub notifications
{
	my ($self) = @_;
	$self->query('SELECT');
	return splice @{ $self->{notifications} };
}

# Takes the oldest notification, waiting for one if need be.
sub next_notification
{
	my ($self, $seconds) = @_;
	my $queue = $self->{notifications};
	poll(sub { $self->query('SELECT') unless @$queue; scalar @$queue }, $seconds)
	  or croak 'timed out waiting for a notification';
	return shift @$queue;
}

# Drops the connection, as going out of scope does.
sub disconnect
{
	my ($self) = @_;
	my $psql = delete $self->{psql} or return;
	$psql->signal('TERM');
	$self->{in} = '';
	$psql->finish;
	return;
}

sub DESTROY
{
	my ($self) = @_;
	local ($?, $@, $!);
	eval { $self->disconnect } unless ${^GLOBAL_PHASE} eq 'DESTRUCT';
	return;
}

1;
