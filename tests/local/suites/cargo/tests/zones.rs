#[test]
fn test_later() {
    assert!(!widgets::fails("later"));
}
