def fails(name)
  path = File.join(ENV["TRIES"], name)
  File.write(path, ".", mode: "a")
  ENV["FAILING"].split.include?("#{name}:#{File.size(path)}")
end
