# A server with estate.sql and tools.sql, and the application that calls those tools.
#
#   my $app = WispTest::Actions->start;
#   my $id = $app->call(ana => ask_note => { ticket_id => 1, body => 'hi' });
#   $app->approve(ana => $id);
#   is($app->outcome($id), 'succeeded: "hi"');
package WispTest::Actions;

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use File::Basename qw(dirname);
use JSON::PP qw(encode_json);
use WispTest;
use WispTest::Util qw(literal poll);

sub start
{
	my ($class, %options) = @_;
	my $node = WispTest->start_node('main', estate => 1, %options);
	$node->sql('\i ' . literal(dirname(__FILE__) . '/../tools.sql'));
	return bless { node => $node, sessions => {}, callers => {} }, $class;
}

sub node { return $_[0]{node} }

sub _session
{
	my ($self, $role) = @_;
	return $self->{sessions}{$role} //= $self->{node}->session(role => $role);
}

# Restarts the server by this method of the node.
sub restart
{
	my ($self, $method) = @_;
	$self->{sessions} = {};
	$self->{node}->$method;
	return;
}

# These give what the SQL prints or, if it fails, "SQLSTATE: message".
sub _run
{
	my ($session, $sql) = @_;
	my $output = eval { $session->query($sql) };
	return $output // ($@ =~ /^SQL failed: (.*)/ ? $1 : croak $@);
}

sub admin { return _run($_[0]->_session('app_admin'), $_[1]) }
sub server { return _run($_[0]->_session('app_server'), $_[1]) }
sub executor { return _run($_[0]->_session('app_executor'), $_[1]) }

# The same in one transaction as a person, with the options of begin_as.
sub as
{
	my ($self, $person, $sql, %options) = @_;
	my $session = $self->_session('app_server');
	$session->begin_as($person, %options);
	my $output = _run($session, $sql);
	$session->query('COMMIT');
	return $output;
}

# Runs SQL as the administrator, and dies if it fails.
sub configure
{
	my ($self, $sql) = @_;
	$self->_session('app_admin')->query($sql);
	return;
}

# Returns the action's id. Takes grant, key, and the options of begin_as.
sub call
{
	my ($self, $person, $tool, $arguments, %options) = @_;
	my $json = ref $arguments ? encode_json($arguments) : $arguments // '{}';
	my $list = join ', ', map { literal($_) } $tool, $json, @options{qw(grant key)};
	my $id = $self->as($person, "SELECT wisp.call_tool($list)", %options);
	$self->{callers}{$id} = $person;
	return $id;
}

sub approve
{
	my ($self, $person, $id, %options) = @_;
	my $digest = $self->as($self->{callers}{$id}, "SELECT digest FROM wisp.approvals WHERE id = '$id'");
	return $self->as($person, "SELECT wisp.approve('$id', '$digest')", %options);
}

# "state", or "state: reason", or "state: result", as the person who called sees it.
sub look
{
	my ($self, $id) = @_;
	my $person = $self->{callers}{$id} // croak "not an action: $id";
	return $self->as($person,
		"SELECT concat_ws(': ', state, coalesce(reason, result::text)) FROM wisp.actions WHERE id = '$id'");
}

# The same, once it matches.
sub await
{
	my ($self, $id, $pattern) = @_;
	my $last;
	poll(sub { ($last = $self->look($id)) =~ $pattern }) or croak "the action stays at \"$last\"";
	return $last;
}

# The same, once it has ended or needs a person.
sub outcome
{
	my ($self, $id) = @_;
	return $self->await($id, qr/^(?!queued|running)/);
}

# Calls a tool and gives its outcome.
sub try
{
	my ($self, @call) = @_;
	return $self->outcome($self->call(@call));
}

# How many notes have this body.
sub notes
{
	my ($self, $body) = @_;
	return $self->server('SELECT count(*) FROM app.notes WHERE body = ' . literal($body));
}

# Waits for a command, and returns its id and lease as arguments for SQL.
sub claim
{
	my ($self, $id) = @_;
	my $claimed = poll(sub { $self->executor(q{SELECT id, lease FROM wisp.claim_commands('agent-1')}) })
	  or croak 'no command was offered';
	$claimed =~ /^\Q$id\E\|(.*)/ or croak "claimed something else: $claimed";
	return "'$id', '$1'";
}

1;
