#[test]
fn opens() {}

#[test]
#[allow(unconditional_recursion)]
fn recurses() {
    recurses();
    println!("back");
}
