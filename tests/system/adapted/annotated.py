import asyncio

import seatrace


@seatrace.region
def plain(number: int) -> int:
    seatrace.arguments(number=number)
    return number


@seatrace.region("request", route="/")
async def serve() -> None:
    await asyncio.sleep(0)


async def serve_two() -> None:
    await asyncio.gather(serve(), serve())


with seatrace.region("outer", text="é", real=0.5, other=[1], huge=2**70):
    seatrace.counter("rows", plain(3))
    seatrace.mark("half", done=True)
    try:
        with seatrace.region("fails"):
            raise KeyError
    except KeyError:
        asyncio.run(serve_two())
print(plain.__name__)
