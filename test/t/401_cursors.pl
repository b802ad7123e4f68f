# Reading the event log from a cursor, and being told where history was lost.
use strict;
use warnings FATAL => 'all';

use Test::More;
use WispTest;

my $node = WispTest->start_node(
	'main',
	work => 1,
	settings => { 'wisp.coordinator_tick' => '1h', 'wisp.publisher_tick' => '1h' });
my $DAY = 24 * 3600;

sub cursors_after
{
	my ($cursor, $count, %options) = @_;
	my $after = defined $cursor ? "'$cursor'" : 'NULL';
	return split /\n/,
	  $node->sql("SELECT cursor FROM wisp.events_after($after, $count)", role => 'app_listener', %options);
}

# Returns the cursors of the events that the tasks made.
sub run_tasks
{
	my ($count, %options) = @_;
	my $last = (cursors_after(undef, 100000, %options))[-1];
	$node->sql(qq{SELECT wisp.start_task('notes', '{"label": "x"}') FROM generate_series(1, $count)},
		person => 'ana', %options);
	$node->wait_until_idle(%options);
	return cursors_after($last, 100000, %options);
}

sub refused
{
	my ($sqlstate, $arguments, $name) = @_;
	return $node->fails_with($sqlstate, "SELECT wisp.events_after($arguments)", $name, role => 'app_listener');
}

is_deeply([ cursors_after(undef, 10) ], [], 'the log starts empty');
my @old = run_tasks(5);
is_deeply([ map { hex((split /-/)[0]) } @old ], [ 1 .. @old ], 'numbers have no gaps');

my @paged;
while (my @page = cursors_after(@paged ? $paged[-1] : undef, 7))
{
	push @paged, @page;
}
is_deeply(\@paged, \@old, 'pages, each read on a new connection, add up to the log');

refused('22023', "'$_'", "\"$_\" is not a cursor")
  for '', '1', 'x' x 33, "$old[0]0", $old[0] =~ s/-/+/r, $old[0] =~ s/^./f/r, $old[0] =~ s/1-/0-/r;
refused('22023', "NULL, $_", "max_count cannot be $_") for 0, -1, 100001;
refused('WS005', "'" . ($old[-1] =~ s/^./1/r) . "'", 'a cursor past the end is lost history');

$node->sql('CREATE DATABASE other');
$node->install('work.sql', database => 'other');
my @foreign = run_tasks(1, database => 'other');
refused('WS005', "'$foreign[0]'", 'so is a cursor of another log');

$node->crash_and_restart;
$node->advance_clock(60 * $DAY);
my @new = run_tasks(2);
is_deeply([ cursors_after($old[2], 100000) ], [ @old[ 3 .. $#old ], @new ], 'a cursor outlives a crash');

$node->advance_clock(31 * $DAY);
$node->wait_until('SELECT min(cursor) FROM wisp.events_after()', $new[0], role => 'app_listener');
is_deeply([ cursors_after(undef, 100000) ], \@new, 'NULL starts at the oldest event that is kept');
is_deeply([ cursors_after($old[-1], 100000) ], \@new, 'a listener that had read all that went goes on');
refused('WS005', "'$old[-2]'", 'one that missed a single event is told');
refused('WS005', "'$old[0]'", 'as is one that missed many');

$node->advance_clock(60 * $DAY);
$node->wait_until('SELECT count(*) FROM wisp.events_after()', 0, role => 'app_listener');
is_deeply([ cursors_after($new[-1], 10) ], [], 'the newest cursor holds when every event has gone');
refused('WS005', "'$old[-1]'", 'and older ones do not');
$node->restart;
my @newest = run_tasks(1);
is_deeply([ cursors_after($new[-1], 100000) ], \@newest, 'numbering goes on from it');

done_testing;
