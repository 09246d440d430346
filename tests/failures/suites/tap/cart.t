use Test::More tests => 4;

ok(1, 'starts empty');
is(91, 90, 'takes 10% off');
ok(0);
TODO: {
    local $TODO = 'not yet';
    ok(0, 'ships abroad');
}
