pub fn fails(name: &str) -> bool {
    let path = format!("{}/{}", std::env::var("TRIES").unwrap(), name);
    let tries = std::fs::read_to_string(&path).unwrap_or_default() + ".";
    std::fs::write(&path, &tries).unwrap();
    std::env::var("FAILING").unwrap().split(' ').any(|word| word == format!("{}:{}", name, tries.len()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn test_resumes() {
        assert!(!super::fails("flake"));
    }

    #[test]
    fn test_resumes_twice() {
        assert!(!super::fails("sibling"));
    }
}
