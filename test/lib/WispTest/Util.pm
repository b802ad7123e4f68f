# Quoting and polling, for tests and for the other WispTest modules.
package WispTest::Util;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use List::Util qw(min);
use Time::HiRes qw(sleep time);

our @EXPORT_OK = qw(literal poll $TIMEOUT);

# Seconds to wait for anything.
our $TIMEOUT = 60;

# Quotes a value for SQL.
sub literal
{
	my ($value) = @_;
	return defined $value ? "'" . ($value =~ s/'/''/gr) . "'" : 'NULL';
}

# Calls the function until it returns true, and returns that; returns false if time runs out.
sub poll
{
	my ($condition, $seconds) = @_;
	my $deadline = time + ($seconds // $TIMEOUT);
	for (my $pause = 0.005;; $pause = min($pause * 2, 0.1))
	{
		my $result = $condition->();
		return $result if $result || time > $deadline;
		sleep $pause;
	}
}

1;
