# The program behind make demo tells its whole story.
use strict;
use warnings FATAL => 'all';

use IPC::Run ();
use Test::More;
use WispTest;

plan skip_all => 'python3 is not installed'
  unless eval { IPC::Run::run([ 'python3', '-c', 'import ctypes, http.server' ]) };

my $node = WispTest->start_node('main', extension => 0);
$node->sql('\i test/demo/setup.sql');

local @ENV{qw(PGHOST PGPORT PGDATABASE)} = ($node->host, $node->port, 'postgres');
my ($output, $errors);
ok( IPC::Run::run(
		[ 'python3', '-B', 'test/demo/demo.py', PostgreSQL::Test::Utils::tempdir() ],
		\undef, \$output, \$errors),
	'it succeeds');
is($errors, '', 'without complaint');
is(join(' ', $output =~ /^    ([a-z]+)  /mg), 'investigate execute observe verify document', 'it shows each step');
like($output, qr/waiting for Ana's approval.*approves as Ana.*restart_service answered/s, 'and the approval');
like($output, qr/verified_resolved.*\(WS003\).*\(P0002\)/s, 'then the outcome, and both refusals');

done_testing();
