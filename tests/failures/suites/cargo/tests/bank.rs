#[test]
fn answers_in_the_end() {
    assert!(std::env::var("NEXTEST_ATTEMPT").is_ok_and(|attempt| attempt == "2"), "the bank is busy");
}

#[test]
fn hangs() {
    std::thread::sleep(std::time::Duration::from_secs(100));
}
