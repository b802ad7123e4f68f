# The manual lists every SQLSTATE that the source names.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

chomp(my $share = qx(pg_config --sharedir));
my %sqlstates = reverse slurp_file("$share/errcodes.txt") =~ /^(\w{5}) +\w +(ERRCODE_\w+)/mg;
my %own = slurp_file('src/base/wisp.h') =~ /(ERRCODE_WISP_\w+) MAKE_SQLSTATE\((.*)\)/g;
$sqlstates{$_} = $own{$_} =~ s/\W//gr for keys %own;

my %named = map { $_ => 1 } map { slurp_file($_) =~ /\b(ERRCODE_\w+)/g } glob 'src/*.c src/*/*.[ch]';
my %listed = map { $_ => 1 } slurp_file('docs/errors.md') =~ /^\| `(\w{5})` \|/mg;

ok($listed{ $sqlstates{$_} }, "$sqlstates{$_} ($_) is in docs/errors.md") for sort keys %named;

done_testing;
