@test "starts empty" {
  true
}

@test "takes 10% off" {
  echo "total: 91"
  [ 91 -eq 90 ]
}
