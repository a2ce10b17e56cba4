// One element of a product, or its share from one block of the inner axis.
int column = i % $columns;
int row = i / $columns % $rows;
int start = i / $columns / $rows % $blocks * $block;
int batch = i / $columns / $rows / $blocks;
int left = (batch * $rows + row) * $depth + start;
$precise$type total = $type(0);
