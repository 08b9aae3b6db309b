* Two plants: profit against emissions
NAME          PLANTS
ROWS
 N  LOSS
 N  CO2
 G  DEMAND
 L  LINK
 E  BALANCE
COLUMNS
    MARKER    'MARKER'   'INTORG'
    COAL      LOSS       4.0   CO2        9
    COAL      DEMAND     3     LINK       1
    WIND      LOSS       5     CO2        1
    WIND      DEMAND     2     BALANCE    1
    PERMIT    LOSS       2.5   LINK       -4
    MARKER    'MARKER'   'INTEND'
    SPARE     BALANCE    1
RHS
    RHS       DEMAND     8     LOSS       -10
    RHS       BALANCE    4
RANGES
    RNG       DEMAND     1
BOUNDS
 UP BND       COAL       4
 UI BND       WIND       4
ENDATA
