// Each file of this folder defines NAME_rows(), which returns a std::vector<Row>.
LANEWISE_FAMILY(vector_bits)
LANEWISE_FAMILY(vector_compare)
LANEWISE_FAMILY(vector_convert)
LANEWISE_FAMILY(vector_float)
LANEWISE_FAMILY(vector_integer)
LANEWISE_FAMILY(vector_lanes)
LANEWISE_FAMILY(vector_math)
LANEWISE_FAMILY(vector_narrow)
