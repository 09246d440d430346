raise ImportError("libshop.so: cannot open shared object file")
