/// ```
/// assert_eq!(shop::total(), 90);
/// ```
pub fn total() -> u32 {
    91
}

#[cfg(test)]
mod tests {
    #[test]
    fn starts_empty() {}

    #[test]
    fn takes_ten_off() {
        assert_eq!(super::total(), 90);
    }

    #[test]
    #[should_panic]
    fn refuses_debt() {}

    #[test]
    fn reads_a_price() -> Result<(), std::num::ParseIntError> {
        "ten".parse::<u32>().map(drop)
    }

    mod holds {
        #[test]
        fn case_2() {
            panic!("too many items");
        }
    }
}
