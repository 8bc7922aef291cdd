// Each file of this folder defines NAME_rows(), which returns a std::vector<Row>.
