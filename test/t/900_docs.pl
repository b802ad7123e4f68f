# The manual's examples run as written.
#
# Each page gets a server of its own, with the extension and estate.sql; the README gets an empty
# one. The page's ```sql blocks run in order, in one session, as a superuser.
# PAGES="events tools" runs only those pages.
use strict;
use warnings FATAL => 'all';

use File::Basename qw(basename dirname);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;
use WispTest;

# Each block's first line number and text.
sub examples_of
{
	my ($page) = @_;
	my $text = slurp_file($page);
	my @examples;
	while ($text =~ /^( *)```sql\n(.*?)^\1```$/msg)
	{
		my ($sql, $before) = ($2, substr($text, 0, $-[2]));
		push @examples, { line => 1 + ($before =~ tr/\n//), sql => $sql };
	}
	return @examples;
}

my %wanted = map { $_ => 1 } split ' ', $ENV{PAGES} // '';

for my $page (grep { -f } 'README.md', glob 'docs/*.md')
{
	my $name = basename($page, '.md');
	next if %wanted && !$wanted{$name};
	is_deeply([ grep { !-e dirname($page) . "/$_" } slurp_file($page) =~ /\]\((?!\w+:)([^)#]+)/g ],
		[], "$page has no broken link");
	my @examples = examples_of($page) or next;

	my $node = WispTest->start_node($name, $name eq 'README' ? (extension => 0) : (estate => 1));
	my $session = $node->session;
	$session->query('\set ON_ERROR_STOP on');
	for my $example (@examples)
	{
		is($session->error_of($example->{sql}), '', "$page:$example->{line}") or last;
	}
	$session->disconnect;
	$node->stop;
}

done_testing;
