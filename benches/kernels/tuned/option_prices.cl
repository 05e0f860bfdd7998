// European options at several volatilities: exponentials, logarithms and roots.
static float normal_below(float x)
{
    return 1.0f / (1.0f + exp(-1.5976f * x * (1.0f + 0.04417f * x * x)));
}

kernel void price(global const float *restrict spots, global const float *restrict years,
                  global float *restrict calls, int scenarios)
{
    int option = get_global_id(0);
    float spot = spots[option], time = years[option], total = 0.0f;
    for (int scenario = 0; scenario < scenarios; scenario++) {
        float volatility = 0.1f + 0.01f * scenario, strike = 40.0f + scenario, rate = 0.002f * scenario;
        float spread = volatility * sqrt(time);
        float upper = (log(spot / strike) + (rate + 0.5f * volatility * volatility) * time) / spread;
        total += spot * normal_below(upper) - strike * exp(-rate * time) * normal_below(upper - spread);
    }
    calls[option] = total / scenarios;
}
